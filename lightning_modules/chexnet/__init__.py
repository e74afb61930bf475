"""Li et al., transfer learning from CheXNet (doi:10.1016/j.knosys.2021.106849)."""
