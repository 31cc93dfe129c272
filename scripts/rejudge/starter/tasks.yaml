# The ready tasks of `rejudge new-scorer`. It copies the wording into the scorer, so an edit here buys nothing again.
# `shows` lists the fields that a task needs. Its criteria become dimensions in the modes that have no checklist.

correctness:
  source_label: QUESTION
  output_label: ANSWER
  shows: [references]
  criteria:
    correct: >-
      The answer is right: it gives the same answer as at least one gold answer. Other wording, another spelling or
      added detail is fine. A different answer, or no answer, is not right.

faithfulness:
  source_label: QUESTION
  output_label: ANSWER
  shows: [contexts]
  criteria:
    faithful: >-
      Every factual claim in the answer is supported by the retrieved passages. A claim that they do not support
      counts against it even if it is true.
    responsive: The answer deals with the question, or says that the passages do not answer it.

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
