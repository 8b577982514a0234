"""Keeping a key out of what a provider sends back."""


class Scrubber:
    """Blanks the key in a stream, wherever the chunks happen to end. Lengths stay, so Content-Length holds."""

    def __init__(self, key: bytes) -> None:
        self._key = key if len(key) >= MIN_KEY_BYTES else b""
        self._held = b""

    def whole(self, data: bytes) -> bytes:
        return data.replace(self._key, b"*" * len(self._key)) if self._key else data

    def feed(self, chunk: bytes) -> bytes:
        """An empty chunk ends the stream. Only bytes that could begin the key are held back."""
        data = self.whole(self._held + chunk)
        start = data.find(self._key[:1], max(len(data) - len(self._key) + 1, 0)) if chunk and self._key else -1
        while start >= 0 and not self._key.startswith(data[start:]):
            start = data.find(self._key[:1], start + 1)
        ready = len(data) if start < 0 else start
        self._held = data[ready:]
        return data[:ready]


MIN_KEY_BYTES = 8
"""Anything shorter is a placeholder such as `none`, and blanking it would mangle ordinary text."""
