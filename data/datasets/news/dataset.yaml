description: Forty short news items about invented places, for trying rejudge. They have no labels.
credit: Model-written for this project, as are the gold summaries and the arms' summaries.
