"""Our framing against the h2 library's server, which enforces windows and frame sizes."""

import random

import h2.config
import h2.connection
import h2.events
import pytest
from h2.settings import SettingCodes

from tickwire._remote import http2

HEADERS = [(":method", "POST"), (":scheme", "http"), (":path", "/"), (":authority", "localhost")]


class Echo:
    def __init__(self, draws):
        self.draws, self.pending, self.ended = draws, bytearray(), False
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        self.h2.initiate_connection()

    def answer(self, data):
        for event in self.h2.receive_data(data):
            if isinstance(event, h2.events.RequestReceived):
                self.h2.send_headers(1, [(":status", "200"), ("content-type", "application/grpc")])
                window = self.draws.choice([65_535, 70_000, 2**20])
                self.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: window})
            elif isinstance(event, h2.events.DataReceived):
                self.pending += event.data
                self.h2.acknowledge_received_data(event.flow_controlled_length, 1)
            self.ended |= isinstance(event, h2.events.StreamEnded)
        while self.pending and (window := self.h2.local_flow_control_window(1) - 256) > 0:
            size = min(window, self.draws.choice([3, 5000, 16_000, 90_000]))
            size = min(size, self.h2.max_outbound_frame_size - 256)
            padding = self.draws.choice([None, None, 0, 200])
            self.h2.send_data(1, self.pending[:size], pad_length=padding)
            del self.pending[:size]
        if self.ended and not self.pending:
            self.h2.send_headers(1, [("grpc-status", "5"), ("grpc-message", "a%20b")], True)
        return self.h2.data_to_send()


@pytest.mark.parametrize("seed", range(20))
def test_messages_survive_small_windows_padding_and_any_cuts(seed, monkeypatch):
    monkeypatch.setattr(http2, "_WINDOW", 100_000)
    draws = random.Random(seed)
    messages = [draws.randbytes(draws.choice([0, 1, 100, 16_379, 300_000])) for _ in range(12)]
    framer, server = http2.Framer(HEADERS), Echo(draws)
    framer.ping()
    for number, message in enumerate(messages, 1):
        framer.send(message, last=number == len(messages))
    while framer.ending is None:
        assert framer.unsent, "both sides are waiting"
        answer = memoryview(server.answer(bytes(framer.unsent)))
        framer.unsent.clear()
        while answer:
            size = draws.choice([1, 4, 9, 50_000])
            if gap := framer.gap():
                size = min(size, len(gap), len(answer))
                gap[:size] = answer[:size]
                framer.fill_gap(size)
            else:
                framer.receive(answer[:size])
            answer = answer[size:]
    assert list(framer.messages) == messages
    assert (framer.ending.status, str(framer.ending)) == (5, "a b")
    assert framer.is_answering


def test_another_protocol_is_named_at_once():
    framer = http2.Framer(HEADERS)
    framer.receive(memoryview(b"HTTP/1.1 400 Bad Request\r\n\r\n"))
    assert "does not speak gRPC: it sent b'HTTP/1.1 400 Bad Request'" in str(framer.ending)


@pytest.mark.parametrize("seed", range(5))
def test_damaged_frames_end_the_stream_at_worst(seed):
    draws, endings = random.Random(seed), 0
    for _ in range(100):
        framer = http2.Framer(HEADERS)
        framer.send(b"hello", last=True)
        answer = bytearray(Echo(draws).answer(bytes(framer.unsent)))
        answer[draws.randrange(len(answer))] = draws.randrange(256)
        framer.receive(memoryview(answer))
        endings += framer.ending is not None
    assert endings > 50
