//! One file for each target. Each says what its input means, and what must hold.

pub mod aof;
pub mod commands;
pub mod config;
pub mod rdb;
pub mod request;
