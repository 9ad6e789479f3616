"""What the client and the server share beyond the protocol. Private: any of it may change.

Workers import these modules, so they load neither Gymnasium nor the client's transport.
"""
