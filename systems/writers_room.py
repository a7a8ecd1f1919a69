"""`witbench/writers_room`: draft, have the scorers check the draft, and revise."""

from functools import cache

from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ChatMessageUser, ModelOutput
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, ToolDef, ToolError

from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.options import checked
from witbench.systems.draft_checks import Checks, verdict
from witbench.systems.drafting import Draft, Drafter, is_own_provider, require_counts

MAX_BUDGET = 100
USE_THE_TOOL = (
    "Before you reply, try your draft with the check_draft tool, and revise it until it passes. "
    "You have {budget} checks. Then reply with the final answer alone."
)
REVISE = "Write a better one. Reply with the new answer alone."


@solver
@checked
def writers_room(budget: int = 4, tools: bool | None = None) -> Solver:
    """The answer is the draft with the fewest faults, and of those the latest.

    Args:
        budget: How many verdicts the model gets. One more reply may follow the last.
        tools: Whether the model calls the checks itself. By default only hosted models do; for
            the others, the solver checks each reply.
    """
    require_counts(MAX_BUDGET, budget=budget)
    if not isinstance(tools, bool | None):
        raise UserError(f"`tools` is {tools!r}. Give true or false.")
    # One for all samples, so that their checks are batched.
    checks_for = cache(Checks)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        with plain_errors():
            drafter = Drafter(state, generate)
            checks = checks_for(drafter.item.task, drafter.item.language)
            revision = _Revision(state, drafter, checks, budget)
            messages = await revision.work(not is_own_provider() if tools is None else tools)
        return drafter.conclude(revision.best(), messages, checks.names, checks.identity)

    return solve


class _Revision:
    def __init__(self, state: TaskState, drafter: Drafter, checks: Checks, budget: int) -> None:
        self._state, self._drafter, self._checks = state, drafter, checks
        self._budget = self._left = budget
        self._checked: list[tuple[Draft, list[str]]] = []

    async def work(self, with_tools: bool) -> list[ChatMessage]:
        """Draft and revise, and give the conversation without the model's closing reply."""
        messages = self._drafter.prompt
        if with_tools:
            messages = self._drafter.prompt_with(USE_THE_TOOL.format(budget=self._budget))
            self._state.tools = [self._tool()]
        for turn in range(self._budget + 1):
            self._state.tool_choice = "none" if with_tools and not self._left else None
            after = await self._drafter.call(messages, [turn], tool_calls="single")
            reply = Draft(self._drafter.item, after.output)
            if reply.output.choices and reply.output.message.tool_calls:
                messages = list(after.messages)
                continue
            faults = await self._check(reply)
            if not faults or not self._left or reply.answer.failure in ("error", "refusal"):
                break
            self._left -= 1
            # A model that only continues text cannot read a verdict, so it starts afresh.
            if reply.is_from_chat:
                feedback = ChatMessageUser(content=f"{verdict(faults)} {REVISE}")
                messages = [*after.messages, self._drafter.cued(feedback)]
        self._state.tools, self._state.tool_choice = [], None
        return messages

    def best(self) -> Draft:
        if not self._checked:
            return self._as_draft("")
        return min(
            reversed(self._checked),
            key=lambda entry: (bool(entry[0].answer.failure), len(entry[1])),
        )[0]

    async def _check(self, draft: Draft) -> list[str]:
        faults = await self._checks.faults(self._state, draft)
        self._checked.append((draft, faults))
        transcript().info({"draft": draft.answer.text, "faults": [*faults]}, source="writers_room")
        return faults

    def _as_draft(self, text: str) -> Draft:
        return Draft(self._drafter.item, ModelOutput.from_content(str(self._state.model), text))

    def _tool(self) -> Tool:
        async def check_draft(draft: str) -> str:
            """Check a draft for faults. Passing shows that it is well formed, not that it is funny.

            Args:
                draft: The answer alone, as you would give it.
            """
            if not self._left:
                raise ToolError("No checks are left. Reply with the final answer.")
            self._left -= 1
            return f"{verdict(await self._check(self._as_draft(draft)))} Checks left: {self._left}."

        return ToolDef(check_draft).as_tool()
