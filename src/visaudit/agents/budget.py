"""Limits on what an agent may spend."""

from dataclasses import dataclass

from visaudit.agents.messages import Chat, Reply, Request


class OverBudgetError(Exception):
    """A budget has run out. The message says which."""


@dataclass
class Budget:
    """A limit on something that an agent spends, such as tokens or images, and the amount spent so far."""

    unit: str
    limit: int
    spent: int = 0

    @property
    def left(self) -> int:
        """The amount that may still be spent."""
        return max(0, self.limit - self.spent)

    def take(self, amount: int) -> None:
        """Spend an amount, or raise `OverBudgetError` if less than that is left."""
        if amount > self.left:
            raise OverBudgetError(f"the budget of {self.limit:,} {self.unit} has {self.left:,} left")
        self.spent += amount


@dataclass(frozen=True)
class BudgetedChat:
    """A chat model that refuses requests once its budget of tokens is spent.

    A reply's cost is known only afterwards, so the last one may overshoot.
    """

    chat: Chat
    tokens: Budget

    def __call__(self, request: Request, /) -> Reply:
        """Return the reply and charge its tokens, or raise `OverBudgetError` if none are left."""
        if not self.tokens.left:
            raise OverBudgetError(f"the budget of {self.tokens.limit:,} {self.tokens.unit} is spent")
        reply = self.chat(request)
        # Some local servers report no usage. Four characters to a token keeps the budget binding.
        self.tokens.spent += reply.tokens or len(repr((request, reply))) // 4
        return reply
