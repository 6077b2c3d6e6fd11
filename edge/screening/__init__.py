"""One frame in, its cells out: the finder, the ensemble and what a site has learnt."""
