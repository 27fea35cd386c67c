"""What a small model is asked. Every prompt starts with the evidence, which stays cached."""

from string import ascii_uppercase

LETTERS = ascii_uppercase
# This comes before the question. If it lists kinds of answer, such as a name or Yes, it gets the wrong kind.
ANSWER = (
    'Reply in JSON with a "short_answer": the whole name or phrase that answers the question, and no more. '
    'Add a short "quote" that shows it.'
)
RIVALS = (
    "Answer: {answer}\n\nWhat else in the evidence might be mistaken for the answer? "
    'Reply in JSON with a "first" and a "second" such thing, each named in two to four words.'
)
STATED = "Does the evidence state the answer to this question? Reply Yes or No."
YES_NO = ("Yes", "No")
SEARCH = (
    'The evidence does not give the answer. Reply in JSON with a "search" for what is missing: '
    "a few words in the language of the evidence."
)
AGREES = 'Does the evidence give this answer: "{answer}"? Reply Yes or No.'
RULED_OUT = 'Does the evidence rule out "{rival}" as the answer? Reply Yes or No.'


def choose(options: list[str]) -> str:
    return f"{lettered(options)}\n\nWhich option is the best answer? Reply with its letter alone."


def lettered(options: list[str]) -> str:
    return "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False))
