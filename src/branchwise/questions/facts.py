"""How a small model finds a fact: it reads little, and the evidence's own words supply the rivals.

Each further passage costs it accuracy, and asked for several answers it does worse on the first.
"""

from branchwise.documents import Passage
from branchwise.llm import Context
from branchwise.llm.probabilities import LEAST_PROBABILITY, likelihood, option_probabilities
from branchwise.llm.prompt_fitting import RequestDraft
from branchwise.questions import prompts
from branchwise.questions.case import UNFOUNDED, Case
from branchwise.questions.dating import in_order
from branchwise.questions.exhibits import LABEL, tidy
from branchwise.questions.rivals import Finding
from branchwise.questions.spans import form_of_answer, is_yes_or_no, offered_by, spans_in, spelled_out
from branchwise.questions.titles import names_in
from branchwise.questions.wording import terms_of

FIRST_READING = 3  # passages, where the question's documents lead to no others
SECOND_READING = 5
ANSWER_TOKENS = 100
WORTH_WEIGHING = 0.03  # a span's share of the model's probability


async def find_facts(case: Case, most: int, ctx: Context) -> dict[str, float]:
    """Rival answers, the likeliest first, with the model's probability for each."""
    question, trail = case.question.text, case.research.trail
    passages = trail if len(trail) > 1 else case.survey[:FIRST_READING]
    offered = offered_by(question, case.research.subjects)
    found = await read_fact(case, passages, offered, most, ctx)
    if found and not offered and not _could_be_it(case, next(iter(found)), passages):
        passages = case.survey[:SECOND_READING]
        of_its_form = spans_in(case.shown(passages).values(), question) if form_of_answer(question) else []
        found = await read_fact(case, passages, of_its_form, most, ctx) or found
    case.closed = bool(offered and found)
    case.read = passages
    if case.closed and (dated := in_order(question, offered, trail)):
        wanted, other = dated
        for own, rival, verdict in ((wanted, other, "supported"), (other, wanted, "contradicted")):
            reason = f"Its year is {own.year}, against {rival.year}."
            case.rival(own.answer).finding = Finding(verdict, reason, own.passage)
    return found


async def read_fact(
    case: Case, passages: list[Passage], options: list[str], most: int, ctx: Context
) -> dict[str, float]:
    question, evidence = case.question.text, tuple(case.shown(passages).values())
    text, form = prompts.fact(question, options)
    draft = RequestDraft(text, evidence, prompts.SYSTEM, max_tokens=ANSWER_TOKENS, logprobs=True)
    said, reply = await ctx.ask_with_reply(draft, form)
    if not (reply and tidy(said.answer)):
        return {}
    # The tokens that it nearly wrote show which other spans it had in mind.
    others = options or [span for span in spans_in(evidence, question) if not said.answer.startswith(span)]
    shares = option_probabilities(reply, list(dict.fromkeys([said.answer, *others])), said.answer)
    scale = likelihood(reply, said.answer) / max(shares.values())
    ranked = sorted(shares, key=lambda each: (each != said.answer, -shares[each]))[:most]
    return {
        (each if options else spelled_out(tidy(each), question, passages)): max(
            scale * shares[each], LEAST_PROBABILITY
        )
        for each in ranked
        if options or each == said.answer or shares[each] >= WORTH_WEIGHING
    }


def _could_be_it(case: Case, answer: str, passages: list[Passage]) -> bool:
    """Not if it repeats the question, is nowhere in what was read, or is a name where a figure is wanted."""
    question, said = case.question, terms_of(answer)
    read, form = LABEL.sub("", " ".join(case.shown(passages).values())), form_of_answer(question.text)
    if form and not form.search(answer) and names_in(answer) == [answer]:
        return False
    founded = is_yes_or_no(answer) or question.scale.share(said, terms_of(read)) >= UNFOUNDED
    return founded and not question.is_repeated_by(answer)
