"""Zhang et al., a seven-layer CNN with stochastic pooling (doi:10.1109/JSEN.2020.3025855)."""
