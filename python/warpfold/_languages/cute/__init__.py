"""What warpfold.cute does while CuTe DSL traces a kernel."""
