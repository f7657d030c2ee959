//! Compiled code, and one call of it in a fresh instance.

use std::fmt;
use std::sync::Arc;

use phasegate_api::{Limits, World};
use phasegate_contract::{Manifest, Timestamp, truncate};
use wasmtime::component::{ComponentNamedList, Instance, InstancePre, Lift, Lower};
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::abi::{Export, Exports, PACKAGE};
use crate::engine::Runtime;
use crate::session::Session;
use crate::{CallError, LoadError, Wasm, check, wasi};

/// The manifest is copied into a PluginStatus.
const MAX_MANIFEST_BYTES: usize = 128 << 10;
/// Enough for a panic's message and its trace.
const MAX_LAST_WORDS_BYTES: usize = 3 << 10;

/// A compiled component. It holds no configuration, so many plugins may share it.
pub struct Component {
    runtime: Arc<Runtime>,
    prepared: InstancePre<Session>,
    pub(crate) exports: Exports,
    digest: String,
    world: World,
    /// Of the contract.
    version: &'static str,
    /// As JSON text, which takes far less memory than its values.
    crds: Box<[u8]>,
}

impl Component {
    pub(crate) fn link(
        runtime: Arc<Runtime>,
        code: &wasmtime::component::Component,
        wasm: &Wasm,
    ) -> Result<Self, LoadError> {
        let (version, exports) = (wasm.adapter.version, wasm.adapter.exports(code));
        let mut linker = runtime.linker.clone();
        let prepared = wasi::link(&mut linker, code).and_then(|()| linker.instantiate_pre(code));
        let prepared = prepared.map_err(|error| mismatch(&format!("{error:#}"), version))?;
        let crds = wasm.crd_section().into();
        Ok(Self { runtime, prepared, exports, digest: wasm.digest().into(), world: wasm.world(), version, crds })
    }

    /// The CRDs that it carries; none if they cannot be read, which [`Wasm::crds`] explains.
    pub fn crds(&self) -> Vec<serde_json::Value> {
        serde_json::from_slice(&self.crds).unwrap_or_default()
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn world(&self) -> World {
        self.world
    }

    /// Whether it has `read-step`, without which it can have no object steps.
    pub fn reads_steps(&self) -> bool {
        self.exports.read_step.exists()
    }

    /// The manifest, checked against the component's world.
    pub async fn describe(self: &Arc<Self>, limits: &Limits) -> Result<Manifest, LoadError> {
        let session = Session::new(limits.clone(), "{}".into(), Timestamp::UNIX_EPOCH, None);
        let failed = |error| LoadError::Call { export: "describe", error };
        let described = self.off_thread(move |this| {
            let (session, checked) = this.enter(session, |store, instance| Ok(this.exports.check(store, instance)));
            checked.map_err(failed)?.map_err(|why| mismatch(&why, this.version))?;
            this.call(session, &this.exports.describe, ()).1.map_err(failed)
        });
        let json = described.await.map_err(failed)??;
        if json.len() > MAX_MANIFEST_BYTES {
            return Err(LoadError::Manifest(format!("it has {} bytes; the limit is {MAX_MANIFEST_BYTES}", json.len())));
        }
        let manifest = serde_json::from_str(&json).map_err(|error| check::explain(&error));
        let checked = manifest.and_then(|manifest| check::manifest(&manifest, self.world).map(|()| manifest));
        let manifest: Manifest = checked.map_err(|why| LoadError::Manifest(truncate(&why, 1024)))?;
        if self.version == "0.1.0" && !manifest.on_granted_kinds.is_empty() {
            return Err(LoadError::Manifest("onGrantedKinds needs version 0.2.0 of the contract".into()));
        }
        Ok(manifest)
    }

    /// Runs `work` on a thread that may block, holding one of the sandbox's permits.
    pub(crate) async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, CallError> {
        let (this, permit) = (self.clone(), self.runtime.call_permits.clone().acquire_owned().await);
        let running = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work(&this)
        });
        running.await.map_err(|error| CallError::Host(format!("the call was abandoned: {error}")))
    }

    pub(crate) fn call<Params: ComponentNamedList + Lower, Answer: Lift>(
        &self,
        session: Session,
        export: &Export<Params, Answer>,
        params: Params,
    ) -> (Session, Result<Answer, CallError>) {
        self.enter(session, |store, instance| {
            let function = export.typed(store, instance).map_err(CallError::Host)?;
            Ok(function.call(store, params)?.0)
        })
    }

    fn enter<T>(
        &self,
        mut session: Session,
        work: impl FnOnce(&mut Store<Session>, &Instance) -> wasmtime::Result<T>,
    ) -> (Session, Result<T, CallError>) {
        let _running = self.runtime.ticker.enter();
        session.begin();
        let return_bytes = session.limits.return_bytes.as_usize();
        let mut store = Store::new(&self.runtime.engine, session);
        store.limiter(|session| session);
        store.set_hostcall_fuel(return_bytes);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().check_time()?;
            Ok(UpdateDeadline::Continue(1))
        });
        let result = self.prepared.instantiate(&mut store).and_then(|instance| work(&mut store, &instance));
        let mut session = store.into_data();
        let complaint = session.log_output();
        let result = result.map_err(|error| cause(&error, &session, complaint));
        (session, result)
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Component({}, {})", self.world, self.digest)
    }
}

fn mismatch(why: &str, version: &str) -> LoadError {
    let why = truncate(why, 1024);
    LoadError::WrongContract(format!("{why}; rebuild the component against the unchanged WIT of {PACKAGE}@{version}"))
}

/// `complaint` is what the guest printed last on standard error, where a language's runtime reports a panic.
fn cause(error: &wasmtime::Error, session: &Session, complaint: Option<String>) -> CallError {
    if let Some(ours) = error.downcast_ref::<CallError>() {
        return ours.clone();
    }
    let text = error.root_cause().to_string();
    // wasmtime's type for this error is private.
    if text.contains("fuel allocated for hostcalls") {
        let limit = session.limits.return_bytes;
        return CallError::Limit(format!("the plugin's output is over its limit of {limit} (limits.returnBytes)"));
    }
    match (session.log.fatal(), error.downcast_ref::<Trap>()) {
        (Some(fatal_line), _) => CallError::Trap(fatal_line.into()),
        (None, Some(Trap::StackOverflow)) => CallError::Trap("its stack overflowed; it recurses too deeply".into()),
        (None, trap) if trap.is_some() || error.is::<wasi::Exited>() => {
            CallError::Trap(complaint.map_or(text, |complaint| last_words(&complaint)))
        }
        (None, _) => CallError::Malformed(format!("the plugin broke the calling convention: {text}")),
    }
}

/// The end of a guest's output, on one line.
fn last_words(output: &str) -> String {
    let start = output.ceil_char_boundary(output.len().saturating_sub(MAX_LAST_WORDS_BYTES));
    output[start..].split_whitespace().collect::<Vec<_>>().join(" ")
}
