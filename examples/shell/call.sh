# `call RPC JSON` prints the reply as JSON. With HOST:PORT it uses grpcurl, which learns the
# protocol from the server's reflection service. With the web port's URL it uses curl.
# Both take either spelling of a field; grpcurl prints session_id, and curl sessionId.
address=${1:?give HOST:PORT or the URL of the web port}

call() {
  local method=tickwire.v1.SimulationService/$1 reply
  case $address in
    http://* | https://*)
      reply=$(curl -sS --fail-with-body -H 'Content-Type: application/json' -d "$2" "$address/$method") ||
        { echo "$reply" >&2; return 1; }
      echo "$reply"
      ;;
    *) grpcurl -plaintext -d "$2" "$address" "$method" ;;
  esac
}
