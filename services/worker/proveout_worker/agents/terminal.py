"""Driving an agent that has only a TUI: wait for its screen, type, wait again, and read."""

import asyncio
import re
import time
from collections.abc import Callable

from proveout.matching import match_ends, matches
from proveout.profile import Terminal
from proveout.shell import how_it_ended
from proveout.text import one_line
from proveout.verdicts import FaultKind
from proveout_worker.agents.tmux import Screen, Tmux
from proveout_worker.agents.turn import Answer, Conversation, Turn
from proveout_worker.agents.waiting import wait_for_background
from proveout_worker.faults import FaultError

_POLL_SECONDS = 0.05
_SETTLE_SECONDS = 0.3
_START_SECONDS = 120


class TerminalConversation(Conversation):
    _tmux: Tmux
    _answered: dict[str, tuple[int, str]]
    _screen = Screen("", 0, None)
    _typed_at: Screen | None = None

    @property
    def _terminal(self) -> Terminal:
        assert self.seat.profile.terminal
        return self.seat.profile.terminal

    async def take_turn(self, turn: Turn) -> Answer:
        self._typed_at, timed_out = None, False
        turn.recording.start_clock()
        try:
            async with turn.limit():
                if self.process is None:
                    await self._start(min(_START_SECONDS, turn.seconds * 0.9))
                if self._screen.exit_code is None:
                    await self._prompt(turn.prompt)
                if not self._screen.exit_code:
                    await wait_for_background(self.seat, turn.number)
                scrolled = self._screen.scrolled - (self._typed_at or self._screen).scrolled
                reply = await self._tmux.text_from(-max(scrolled, 0))
        except TimeoutError:
            reply, timed_out = self._screen.visible, True
        except asyncio.CancelledError:
            turn.recording.stdout.write(self._screen.visible.encode())
            raise
        turn.recording.stop_clock()
        exit_code = self._screen.exit_code
        turn.recording.stdout.write(_after_prompt(reply, turn.prompt, self._typed_at).encode())
        if exit_code:
            turn.recording.stderr.write(self._screen.visible.encode())
        if turn.last or timed_out or exit_code is not None:
            await self.end()
        execution = await turn.recording.finish(
            self.seat.blobs, None if timed_out else exit_code or 0, timed_out=timed_out
        )
        untold = self._typed_at is None and not timed_out
        return Answer(execution, f"the agent {how_it_ended(execution)}" if exit_code or untold else None)

    async def _start(self, seconds: float) -> None:
        seat, ready = self.seat, self._terminal.ready
        self._tmux, self._answered = Tmux(), {}
        self.process = await self._tmux.start(seat.sandbox, seat.command, seat.profile.wait_until)
        try:
            async with asyncio.timeout(seconds):
                await self._settle(lambda screen: _shows(ready, screen), _SETTLE_SECONDS)
        except TimeoutError:
            shown = one_line(self._screen.visible[-400:], 400)
            raise FaultError(
                FaultKind.SETUP, f"the agent's screen never matched terminal.ready. It ends: '{shown}'"
            ) from None

    async def _prompt(self, prompt: str) -> None:
        terminal, before = self._terminal, self._screen
        done = terminal.done or terminal.ready
        await self._tmux.paste(prompt)
        self._typed_at = before
        # A TUI takes a key that comes hard on the heels of a paste for a part of it.
        await asyncio.sleep(_SETTLE_SECONDS)
        typed = await self._tmux.screen()
        # The prompt's own words are no question of the agent's.
        self._open_dialog(typed)
        await self._tmux.press(terminal.submit)
        has_worked = not _shows(done, typed)

        def is_done(screen: Screen) -> bool:
            # A match that was there all along, such as an earlier turn's or the echo of the prompt, says nothing.
            nonlocal has_worked
            looks_done = _shows(done, screen) and not _shows(terminal.busy, screen)
            has_worked |= not looks_done
            return looks_done and (has_worked or _last_match(done, screen)[0] > _last_match(done, typed)[0])

        await self._settle(is_done, terminal.quiet_seconds)

    async def _settle(self, is_right: Callable[[Screen], bool], quiet_seconds: float) -> None:
        """Until the program ends, or its screen is right and has stayed as it is, with no model call under way."""
        since = time.monotonic()
        while (screen := await self._tmux.screen()).exit_code is None:
            if screen != self._screen or await self.seat.open_calls():
                self._screen, since = screen, time.monotonic()
            if keys := self._open_dialog(screen):
                await self._tmux.press(keys)
                await asyncio.sleep(_SETTLE_SECONDS)
                since = time.monotonic()
            elif is_right(screen) and time.monotonic() - since >= quiet_seconds:
                return
            await asyncio.sleep(_POLL_SECONDS)
        self._screen = screen

    def _open_dialog(self, screen: Screen) -> tuple[str, ...] | None:
        """Its keys. On a screen that scrolls, an answered one stays in its place, under the same text."""
        for dialog in self._terminal.dialogs:
            line, above = _last_match(dialog.when, screen)
            old_line, old_above = self._answered.get(dialog.when, (-1, ""))
            self._answered[dialog.when] = (line, above)
            if line >= 0 and not (line == old_line and old_above.endswith(above)):
                return dialog.press
        return None


def _shows(pattern: str | None, screen: Screen) -> bool:
    return bool(pattern and matches(pattern, screen.visible))


def _last_match(pattern: str, screen: Screen) -> tuple[int, str]:
    """Its line, counted from the first that the program ever showed, and the screen up to it. -1 if there is none."""
    ends = match_ends(pattern, screen.visible)
    above = screen.visible[: ends[-1]] if ends else ""
    return screen.scrolled + above.count("\n") if ends else -1, above


def _after_prompt(text: str, prompt: str, typed_at: Screen | None) -> str:
    """What follows the echo of the prompt's last words, so that neither they nor earlier turns pass for the reply."""
    ending = r"\s+".join(map(re.escape, prompt.split()[-8:]))
    earlier = len(re.findall(ending, typed_at.visible)) if typed_at else 0
    return re.split(ending, text, maxsplit=earlier + 1)[-1].strip() + "\n"
