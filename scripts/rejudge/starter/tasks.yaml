# The ready tasks of `rejudge new-scorer`. It copies the wording into the scorer, so an edit here buys nothing again.
# `shows` lists the fields that a task needs. Its criteria become dimensions in the modes that have no checklist.

# Each part of this wording is against a mistake of small models: they mix up an "answer" with the gold answers, report
# a match without comparing the two, and pass a near miss such as 2007 for 2017.
correctness:
  source_label: QUESTION
  output_label: RESPONSE
  shows: [references]
  criteria:
    correct: >-
      The response gives the same name, number, date or fact as one of the gold answers. First say what the response
      gives, then what the gold answers give, and compare the two. Wording, spelling and added detail do not matter.
      A response that is only close, is only on the same topic or gives no answer does not count.

faithfulness:
  source_label: QUESTION
  output_label: RESPONSE
  shows: [contexts]
  criteria:
    faithful: >-
      Every factual claim in the response is supported by the retrieved passages. A claim that they do not support
      counts against it even if it is true.
    responsive: The response deals with the question, or says that the passages do not answer it.

instructions:
  source_label: REQUEST
  output_label: RESPONSE
  shows: []
  criteria:
    complete: The response does everything that the request asks for.
    constraints: >-
      The response keeps to every constraint that the request states, such as its format, its length, its language
      and what to leave out.

agent:
  source_label: TASK
  output_label: TRANSCRIPT
  shows: []
  criteria:
    completed: >-
      By the end of the transcript the assistant has done what the user needed, within the rules that it was given,
      and has changed nothing else. Go by the tool calls and their results where there are any: saying that something
      was done does not make it so. Declining what the rules forbid counts as doing the task.

general:
  source_label: REQUEST
  output_label: RESPONSES
  shows: []
  criteria:
    correctness: Everything that it says is true, and supported by the request.
    helpfulness: It does what was asked, completely and clearly.
