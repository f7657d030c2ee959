//! A test guard for wasm32-wasip2. It tries what its job's name says, and closes its gate with the result.

use std::hash::{BuildHasher, RandomState};
use std::net::ToSocketAddrs;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{env, fs, io, net, process, thread};

use phasegate_sdk::{Context, Gate, Job, Level, Manifest, NoSettings, Passage, Plugin, Result, Unread};

pub struct OrdinaryGuard;
phasegate_sdk::export_guard!(OrdinaryGuard);

impl Plugin for OrdinaryGuard {
    type Spec = Unread;
    type Status = Unread;
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        Manifest::new("ordinary-guard", "1.0.0", "Uses the standard library")
    }
}

impl Gate for OrdinaryGuard {
    fn can_downstream_phase(cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Passage> {
        Ok(Passage::closed(match job.name() {
            "clock" => format!("{:?}", SystemTime::now().duration_since(UNIX_EPOCH)),
            "random" => RandomState::new().hash_one(0).to_string(),
            "sleep" => {
                let start = Instant::now();
                thread::sleep(Duration::from_secs(3600));
                format!("slept {} s", start.elapsed().as_secs())
            }
            "environment" => format!("{:?}", (env::vars().count(), env::args().count(), io::stdin().lines().count())),
            "files" => format!("{:?}", (fs::read_dir("/").is_ok(), fs::write("note", "").is_ok())),
            "socket" => format!("{:?}", net::TcpListener::bind("127.0.0.1:0").map_err(|error| error.kind())),
            "lookup" => ("localhost", 80).to_socket_addrs().is_ok().to_string(),
            "print" => {
                println!("one\ntwo");
                cx.log(Level::Debug, "three");
                eprintln!("four");
                String::new()
            }
            "flood" => loop {
                println!("{}", "y".repeat(1000));
            },
            _ => {
                eprintln!("out of\npatience");
                process::exit(1)
            }
        }))
    }
}
