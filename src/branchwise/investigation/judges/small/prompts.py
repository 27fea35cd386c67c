"""What a small model is asked. Every prompt starts with the evidence, which stays cached."""

RIVALS = (
    'Apart from "{answer}", which other possible answers does the evidence mention, suspect or rule out? '
    'Reply in JSON with a "first" and a "second", each named in two to four words.'
)
SENTENCE = "Answer in a few words."  # to which it replies with a sentence
STATED = "Does the evidence state the answer to this question? Reply Yes or No."
ANSWERABLE = "Can this question be answered from the evidence? Reply Yes or No."  # by implication too
SEARCH = (
    'The evidence does not give the answer. Reply in JSON with a "search" for what is missing: '
    "a few words in the language of the evidence."
)
AGREES = 'Does the evidence give this answer: "{answer}"? Reply Yes or No.'
BOTH_AGREE = "Question: {}\nFirst answer: {}\nSecond answer: {}\n\nDo the two answers agree? Reply Yes or No."
RULED_OUT = 'Does the evidence rule out "{rival}" as the answer? Reply Yes or No.'
WHICH_ABSTAINS = (
    "Options: {options}\n\nWhich of them says that the answer is not known? "
    'Reply in JSON with that "option", or with "" if none does.'
)
ABSTAINS = 'Does this reply say that the answer is not known? Reply Yes or No.\n\nReply: "{option}"'
COMPARES_TIMES = (
    "Question: {question}\n\n"
    "Is this a question about the order of two events, or the time between them? Reply Yes or No."
)
EVENTS = (
    "Which two events or facts must be looked up to answer this? "
    'Reply in JSON with the "first" and the "second" that the question mentions, '
    "each in the question's own words."
)
DESCRIPTIONS = """A question may describe something in place of naming it. \
Copy out each such description, word for word, shortest first.

Examples:
"Who manages the team that owns the service which failed on Monday?"
{"descriptions": ["the service which failed on Monday", \
"the team that owns the service which failed on Monday"]}
"When was the maker of the Corolla founded?"
{"descriptions": ["the maker of the Corolla"]}
"Which bridge crosses the harbour of Ada Byrne's home town?"
{"descriptions": ["Ada Byrne's home town"]}
"In the plant where the supplier of Valtex makes resin, how many lines stopped?"
{"descriptions": ["the supplier of Valtex", "the plant where the supplier of Valtex makes resin"]}

Now this one:
"""
WHAT_IS = "What is {}?"
TELLS_OF = "Does the evidence tell of this event? Reply Yes or No.\n\nEvent: {event}"
TIMELINE = (
    '"{first}" was before "{second}".\n"{second}" was after "{first}".\n'
    "The time between them was {days} days."
)
