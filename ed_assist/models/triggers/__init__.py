"""The trigger localization model of Liu et al. (2023), and the finder of missed triggers.

    settings   what the user can choose
    config     a model's shape, and the header of a saved detector
    data       the corpus as arrays, batches and folds
    model      the networks of the three modes
    loss       the paper's equations 1 to 4
    training   the training loop, with the paper's algorithm 1
    sampling   MC-Dropout scores for the words that could be triggers
    detector   predictions, thresholds (equation 6) and saved models
    ranking    each candidate's chance of being a miss, and the reason shown for it
    own_model  the scores of a user's model, from its labels' probabilities
    tagger     a Hugging Face token classifier, with MC-Dropout
    combining  several models' scores as one model's
    finder     a whole scan; start reading here

`settings`, `config` and `own_model` do not import torch, so the web process can use them.
"""
