#include <warpfold/mpi.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int items[] = {1, 2, 3};
  wf::inclusive_scan(wf::cpu{}, +items, +items, 3, wf::mpi_shards{MPI_COMM_SELF});
  MPI_Finalize();
  return items[2] == 6 ? 0 : 1;
}
