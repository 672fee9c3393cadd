//! A file for each command.

pub mod apply;
pub mod check;
pub mod completions;
pub mod down;
pub mod explain;
pub mod fail;
pub mod generate;
pub mod import;
pub mod init;
pub mod list;
pub mod load;
pub mod patches;
pub mod plan;
pub mod recover;
pub mod reset;
pub mod run;
pub mod start;
pub mod stop;
pub mod up;
pub mod verify;
