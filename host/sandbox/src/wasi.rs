//! WASI 0.2 with no capabilities, so that what ordinary toolchains build loads as it is and every call can be replayed.
//!
//! `wasmtime-wasi` would link the code that opens files and sockets, and trust its settings to keep a guest from it.
//! Here that code does not exist: a function gives a fixed answer, works on the call's own state, or ends the call.

use phasegate_contract::truncate;
use wasmtime::StoreContextMut;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, ComponentNamedList, ComponentType, Lift, Linker, LinkerInstance, Lower, Resource, ResourceType, Val,
};

use crate::CallError;
use crate::session::Session;
use crate::system::{Handle, Output};

const PACKAGES: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];
/// What a handle costs in our table and in wasmtime's. It counts towards the call's memory.
const HANDLE_BYTES: usize = 64;
/// What a guest may write at once.
const WRITE_BYTES: u64 = 64 << 10;

/// The guest has ended its own process, as a runtime does after it has printed a panic.
#[derive(Debug, thiserror::Error)]
#[error("it exited instead of answering")]
pub struct Exited;

/// Every WASI resource has this one type, since none holds more than a [`Handle`].
type Held = Resource<Handle>;
type StreamResult<T> = Result<T, StreamError>;

#[derive(ComponentType, Lower)]
#[component(variant)]
enum StreamError {
    #[component(name = "last-operation-failed")]
    #[expect(dead_code, reason = "WASI's type has this case, and no stream here can fail")]
    LastOperationFailed(Held),
    #[component(name = "closed")]
    Closed,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

/// Whether a component may import this interface.
pub fn is_provided(import: &str) -> bool {
    let parts = import.strip_prefix("wasi:").and_then(|rest| Some((rest.split_once('/')?.0, rest.split_once('@')?.1)));
    parts.is_some_and(|(package, version)| PACKAGES.contains(&package) && version.starts_with("0.2."))
}

/// Defines the WASI interfaces that `component` imports, under the very versions that it names.
pub fn link(linker: &mut Linker<Session>, component: &Component) -> wasmtime::Result<()> {
    let (engine, component_type) = (component.engine(), component.component_type());
    for (import, item) in component_type.imports(engine).filter(|(import, _)| is_provided(import)) {
        let ComponentItem::ComponentInstance(items) = item.ty else { continue };
        let (interface, _version) = import.split_once('@').unwrap_or_default();
        let mut instance = linker.instance(import)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => instance.resource(name, ResourceType::host::<Handle>(), |_, _| Ok(()))?,
                ComponentItem::ComponentFunc(_) => Function { instance: &mut instance, interface, name }.define()?,
                _ => {}
            }
        }
    }
    Ok(())
}

/// One function that a component imports.
struct Function<'a, 'linker> {
    instance: &'a mut LinkerInstance<'linker, Session>,
    interface: &'a str,
    name: &'a str,
}

impl Function<'_, '_> {
    fn define(self) -> wasmtime::Result<()> {
        match self.interface.split_once('/').unwrap_or_default().0 {
            "wasi:cli" => self.define_process(),
            "wasi:clocks" => self.define_clock(),
            "wasi:io" => self.define_io(),
            "wasi:random" => self.define_random(),
            _ => self.define_absent(),
        }
    }

    fn define_process(self) -> wasmtime::Result<()> {
        match self.name {
            "get-environment" | "get-arguments" => self.answers(Val::List(Vec::new())),
            "initial-cwd" | "get-terminal-stdin" | "get-terminal-stdout" | "get-terminal-stderr" => {
                self.answers(Val::Option(None))
            }
            "get-stdin" => self.does(|session, ()| open(session, Handle::Inert)),
            "get-stdout" => self.does(|session, ()| open(session, Handle::Stream(Output::Standard))),
            "get-stderr" => self.does(|session, ()| open(session, Handle::Stream(Output::Error))),
            "exit" | "exit-with-code" => self.instance.func_new(self.name, |_, _, _, _| Err(Exited.into())),
            _ => self.ends_the_call(),
        }
    }

    fn define_clock(self) -> wasmtime::Result<()> {
        match (self.interface, self.name) {
            ("wasi:clocks/wall-clock", "now") => self.does(|session, ()| {
                let since_epoch = session.now().as_duration().unsigned_abs();
                Ok((Datetime { seconds: since_epoch.as_secs(), nanoseconds: since_epoch.subsec_nanos() },))
            }),
            ("wasi:clocks/wall-clock", "resolution") => {
                self.does(|_, ()| Ok((Datetime { seconds: 0, nanoseconds: 1_000_000 },)))
            }
            (_, "now") => self.does(|session, ()| Ok((session.system.instant(),))),
            (_, "resolution") => self.answers(Val::U64(1)),
            (_, "subscribe-instant") => self.does(|session, (when,): (u64,)| open(session, Handle::Timer(when))),
            (_, "subscribe-duration") => self.does(|session, (nanos,): (u64,)| {
                let when = session.system.instant().saturating_add(nanos);
                open(session, Handle::Timer(when))
            }),
            _ => self.ends_the_call(),
        }
    }

    fn define_io(self) -> wasmtime::Result<()> {
        match self.name.trim_start_matches("[method]") {
            "poll" => self.does(|session, (pollables,): (Vec<Held>,)| {
                Ok((session.system.poll(&pollables.iter().map(Held::rep).collect::<Vec<_>>()),))
            }),
            "pollable.ready" => {
                self.does(|session, (pollable,): (Held,)| Ok((session.system.is_ready(pollable.rep()),)))
            }
            "pollable.block" => self.does(|session, (pollable,): (Held,)| {
                session.system.poll(&[pollable.rep()]);
                Ok(())
            }),
            "input-stream.subscribe" | "output-stream.subscribe" => {
                self.does(|session, _: (Held,)| open(session, Handle::Inert))
            }
            "input-stream.read" | "input-stream.blocking-read" => {
                self.does(|_, _: (Held, u64)| Ok((StreamResult::<Vec<u8>>::Err(StreamError::Closed),)))
            }
            "output-stream.check-write" => self.does(|_, _: (Held,)| Ok((StreamResult::Ok(WRITE_BYTES),))),
            "output-stream.write" | "output-stream.blocking-write-and-flush" => {
                self.does(|session, (stream, bytes): (Held, Vec<u8>)| {
                    session.system.write(stream.rep(), &bytes);
                    Ok((StreamResult::Ok(()),))
                })
            }
            "output-stream.flush" | "output-stream.blocking-flush" => self.answers(Val::Result(Ok(None))),
            _ => self.ends_the_call(),
        }
    }

    fn define_random(self) -> wasmtime::Result<()> {
        match self.name {
            "get-random-bytes" | "get-insecure-random-bytes" => self.does(|session, (count,): (u64,)| {
                let count = usize::try_from(count).unwrap_or(usize::MAX);
                session.count_read(count)?;
                Ok((session.system.random_bytes(count),))
            }),
            "get-random-u64" | "get-insecure-random-u64" => self.does(|session, ()| Ok((session.system.random_u64(),))),
            "insecure-seed" => {
                self.does(|session, ()| Ok(((session.system.random_u64(), session.system.random_u64()),)))
            }
            _ => self.ends_the_call(),
        }
    }

    /// Files and the network. A library that tries them gets an error that it can handle.
    fn define_absent(self) -> wasmtime::Result<()> {
        match self.name {
            "get-directories" => self.answers(Val::List(Vec::new())),
            "filesystem-error-code" => self.answers(Val::Option(None)),
            "instance-network" => self.does(|session, ()| open(session, Handle::Inert)),
            "create-tcp-socket" | "create-udp-socket" | "resolve-addresses" => {
                self.answers(Val::Result(Err(Some(Val::Enum("access-denied".into()).into()))))
            }
            _ => self.ends_the_call(),
        }
    }

    fn does<Params: ComponentNamedList + Lift + 'static, Answer: ComponentNamedList + Lower + 'static>(
        self,
        work: fn(&mut Session, Params) -> Result<Answer, CallError>,
    ) -> wasmtime::Result<()> {
        self.instance.func_wrap(self.name, move |mut store: StoreContextMut<Session>, params| {
            Ok(work(store.data_mut(), params)?)
        })
    }

    fn answers(self, answer: Val) -> wasmtime::Result<()> {
        self.instance.func_new(self.name, move |mut store, _, params, results| {
            // wasmtime leaves it to an untyped function to give back what it has borrowed.
            for param in params {
                if let Val::Resource(borrowed) = param {
                    borrowed.resource_drop(&mut store)?;
                }
            }
            results.fill(answer.clone());
            Ok(())
        })
    }

    fn ends_the_call(self) -> wasmtime::Result<()> {
        let called = truncate(&format!("{} of {}", self.name, self.interface), 200);
        let why =
            format!("the plugin called {called}, but it has no files and no network; read HTTP through `sources`");
        self.instance.func_new(self.name, move |_, _, _, _| Err(CallError::Denied(why.clone()).into()))
    }
}

fn open(session: &mut Session, handle: Handle) -> Result<(Held,), CallError> {
    session.count_memory(HANDLE_BYTES)?;
    Ok((Held::new_own(session.system.open(handle)),))
}
