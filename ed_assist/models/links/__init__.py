"""Missed temporal links, after Ning, Yu, Fan and Roth (2018).

graph        what a document's links imply, and where they contradict one another
features     the features of each pair of events
solver       the integer program that makes a document's links transitive
learning     the classifiers, and inference with them
suggesting   a whole scan for links; start reading here
evaluation   the paper's nine systems, and their scores
"""

#: The solver's time limit for one document.
SOLVER_SECONDS = 60.0
