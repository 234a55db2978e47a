//! Reading nccl-tests and rccl-tests output as people save it.
