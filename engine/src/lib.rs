//! Every rule of Runthrough, and no IO.
