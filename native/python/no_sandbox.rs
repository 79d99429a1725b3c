//! In the place of the sandbox, on a system for which there is none.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use crate::environment::Environment;

#[derive(Debug)]
pub enum Sandbox {}

impl Sandbox {
    pub fn new() -> Result<Self, String> {
        Err("there is one only on Linux".to_owned())
    }

    pub fn folder(&self) -> &Path {
        match *self {}
    }

    pub fn next_address(&self) -> SocketAddr {
        match *self {}
    }

    pub fn confine(&self, _: &mut Command, _: &Environment) -> Result<(), String> {
        match *self {}
    }
}
