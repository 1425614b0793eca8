"""TeX in an answer: finding it, and writing it in Unicode where that keeps its meaning."""
