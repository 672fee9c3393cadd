//! The cluster commands against an in-memory machine. These are unit tests of the library, since the seam is private.

#![allow(clippy::struct_excessive_bools, clippy::print_stdout)]

mod cases;
mod fake;
mod invoke;
mod state_machine;
