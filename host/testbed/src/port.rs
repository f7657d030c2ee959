//! Free loopback ports that stay free until their server starts, and while it restarts.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};

/// Below the range that the kernel hands to outgoing connections.
const CANDIDATES: Range<u16> = 20_000..30_000;

/// A TCP port on 127.0.0.1. It displays as `127.0.0.1:PORT`.
#[derive(Debug)]
pub struct Port {
    number: u16,
    /// Holding the UDP port of the same number keeps other testbeds away, in any process.
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        let skip = RandomState::new().hash_one(()) as usize % CANDIDATES.len();
        let port = CANDIDATES.cycle().skip(skip).take(CANDIDATES.len()).find_map(|number| Self::claim(number).ok());
        port.with_context(|| format!("no port in {CANDIDATES:?} is free on 127.0.0.1"))
    }

    /// Takes this very port, if it is free.
    pub fn claim(number: u16) -> Result<Self> {
        let address = (Ipv4Addr::LOCALHOST, number);
        let claim = UdpSocket::bind(address).and_then(|claim| TcpListener::bind(address).map(|_| claim));
        Ok(Self { number, _claim: claim.with_context(|| format!("cannot listen on 127.0.0.1:{number}"))? })
    }

    pub fn number(&self) -> u16 {
        self.number
    }

    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }
}

impl std::fmt::Display for Port {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.address().fmt(f)
    }
}
