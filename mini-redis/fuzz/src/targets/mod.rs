//! One file for each target. Each says what its input means, and what must hold.

pub mod aof;
pub mod bus;
pub mod commands;
pub mod config;
pub mod nodes;
pub mod rdb;
pub mod request;
