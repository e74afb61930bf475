"""Ying, Peng and Xie, contrastive multi-site COVID-Net (doi:10.1371/journal.pone.0294481)."""
