"""The driver for each kind of agent. Those that few runs need are imported when one does."""

from proveout.agents.entry import Driver
from proveout_worker.agents.command import CommandConversation
from proveout_worker.agents.turn import Conversation, Seat


def conversation_for(seat: Seat) -> Conversation:
    if seat.agent.driver is Driver.ACP:
        from proveout_worker.agents.acp import AcpConversation

        return AcpConversation(seat)
    if seat.agent.driver is Driver.TERMINAL:
        from proveout_worker.agents.terminal import TerminalConversation

        return TerminalConversation(seat)
    return CommandConversation(seat)
