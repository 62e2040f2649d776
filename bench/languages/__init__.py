"""One set of kernels in each language. runner/languages times them."""
