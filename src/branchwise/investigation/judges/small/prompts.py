"""What a small model is asked. Every prompt starts with the evidence, which stays cached."""

# If this lists kinds of answer, such as a name or Yes, the model gives the wrong kind.
ANSWER = "Reply in JSON with the answer alone, as a name or phrase."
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
STEPS = """Split a question into simple questions, innermost first. Each asks for one fact, and has # in \
place of the answer to the one before. Do not answer them.

Examples:
"Who manages the team that owns the service which failed on Monday?"
{"questions": ["Which service failed on Monday?", "Which team owns #?", "Who manages #?"]}
"When was the maker of the Corolla founded?"
{"questions": ["Who is the maker of the Corolla?", "When was # founded?"]}
"What is the population of the town in which Ada Byrne works?"
{"questions": ["In which town does Ada Byrne work?", "What is the population of #?"]}

Now split this one:
"""
TELLS_OF = "Does the evidence tell of this event? Reply Yes or No.\n\nEvent: {event}"
TIMELINE = (
    '"{first}" was before "{second}".\n"{second}" was after "{first}".\n'
    "The time between them was {days} days."
)
