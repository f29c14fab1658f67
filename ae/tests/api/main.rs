//! The public API, which no release may break. These files compile only while every item is there,
//! asks for no more than it always has, and gives no less. Add a line for each new item, and never
//! change one.

#![allow(clippy::type_complexity, reason = "signatures are spelt out")]

#[expect(dead_code, reason = "compiling it is the check")]
mod composition;
mod core;
#[expect(dead_code, reason = "compiling it is the check")]
mod net;
#[expect(dead_code, reason = "compiling it is the check")]
mod rest;
#[expect(dead_code, reason = "compiling it is the check")]
mod sim;
mod traits;
