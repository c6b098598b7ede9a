"""From tokens to vectors: pretrained encoders, word pieces, and the cache of features."""
