"""Limits on what an agent may spend."""

from dataclasses import dataclass

from visaudit.agents.messages import Chat, Reply, Request


class OverBudgetError(Exception):
    """The message names what ran out."""


@dataclass
class Budget:
    unit: str
    limit: int
    spent: int = 0

    @property
    def left(self) -> int:
        return max(0, self.limit - self.spent)

    def take(self, amount: int) -> None:
        if amount > self.left:
            raise OverBudgetError(f"the budget of {self.limit:,} {self.unit} has {self.left:,} left")
        self.spent += amount


@dataclass(frozen=True)
class BudgetedChat:
    """A reply's cost is known only afterwards, so the last one may overshoot. None starts after it."""

    chat: Chat
    tokens: Budget

    def __call__(self, request: Request, /) -> Reply:
        if not self.tokens.left:
            raise OverBudgetError(f"the budget of {self.tokens.limit:,} {self.tokens.unit} is spent")
        reply = self.chat(request)
        # Some local servers report no usage. Four characters to a token keeps the budget binding.
        self.tokens.spent += reply.tokens or len(repr((request, reply))) // 4
        return reply
