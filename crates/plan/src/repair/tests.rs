//! Repairs in a simulated cluster, in which plans and pods come from the real injector.

mod properties;
mod rules;
mod scenarios;
mod watching;
mod world;
