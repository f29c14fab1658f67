//! The simulated network.

mod connector;
mod faults;
mod fidelity;
mod hosts;
mod seeds;
mod support;
