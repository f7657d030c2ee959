//! From a component's bytes to code: shared in memory, else from the disk cache, else from a child process.

mod cache;
mod child;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use phasegate_api::Limits;

use self::cache::CodeCache;
pub use self::child::compiler_main;
use crate::engine::Runtime;
use crate::{Component, LoadError, Wasm};

#[derive(Clone, Debug)]
pub struct Options {
    /// An executable that calls [`compiler_main`] when it is run as `<compiler> compile`.
    pub compiler: PathBuf,
    /// Where compiled code is kept. It is made if missing, and ignored if another user can write to it.
    pub cache_dir: Option<PathBuf>,
}

/// The engine that all plugins run in. Clones share it.
#[derive(Clone)]
pub struct Sandbox {
    runtime: Arc<Runtime>,
    compiler: PathBuf,
    cache_dir: Option<PathBuf>,
    cache: Option<Arc<CodeCache>>,
    by_digest: Arc<Mutex<HashMap<String, Slot>>>,
}

/// Locked while its digest compiles.
type Slot = Arc<tokio::sync::Mutex<Weak<Component>>>;

impl Sandbox {
    pub fn new(Options { compiler, cache_dir }: Options) -> Result<Self, LoadError> {
        let runtime = Arc::new(Runtime::new()?);
        let cache = cache_dir.as_ref().and_then(|folder| {
            CodeCache::open(folder, &runtime.engine)
                .inspect_err(|error| tracing::warn!(folder = %folder.display(), %error, "compiled code is not cached"))
                .ok()
        });
        Ok(Self { runtime, compiler, cache_dir, cache: cache.map(Arc::new), by_digest: Arc::default() })
    }

    /// As in its [`Options`].
    pub fn cache_dir(&self) -> Option<&std::path::Path> {
        self.cache_dir.as_deref()
    }

    /// A digest that is in use is not compiled again. Dropping the future kills the compiler.
    pub async fn compile(&self, wasm: &Wasm, limits: &Limits) -> Result<Arc<Component>, LoadError> {
        let slot = self.slot(wasm.digest());
        let mut slot = slot.lock().await;
        if let Some(component) = slot.upgrade() {
            return Ok(component);
        }
        let code = match self.cached(wasm).await? {
            Some(code) => code,
            None => self.compile_in_child(wasm, limits).await?,
        };
        let component = Arc::new(Component::link(self.runtime.clone(), &code, wasm)?);
        *slot = Arc::downgrade(&component);
        Ok(component)
    }

    fn slot(&self, digest: &str) -> Slot {
        let mut slots = self.by_digest.lock();
        slots.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|it| it.strong_count() > 0));
        slots.entry(digest.into()).or_default().clone()
    }

    async fn cached(&self, wasm: &Wasm) -> Result<Option<wasmtime::component::Component>, LoadError> {
        let Some(cache) = self.cache.clone() else { return Ok(None) };
        let (runtime, digest) = (self.runtime.clone(), wasm.digest().to_owned());
        off_thread(move || load_machine_code(&runtime, &cache.read(&digest)?).ok()).await
    }

    async fn compile_in_child(
        &self,
        wasm: &Wasm,
        limits: &Limits,
    ) -> Result<wasmtime::component::Component, LoadError> {
        let code = child::compile(&self.compiler, self.runtime.layout, wasm.bytes(), limits).await?;
        let (runtime, cache, digest) = (self.runtime.clone(), self.cache.clone(), wasm.digest().to_owned());
        off_thread(move || {
            let component = load_machine_code(&runtime, &code)
                .map_err(|error| LoadError::Compile(format!("the component does not fit the sandbox: {error:#}")))?;
            if let Some(Err(error)) = cache.map(|cache| cache.write(&digest, &code)) {
                tracing::warn!(%error, "cannot cache compiled code");
            }
            Ok(component)
        })
        .await?
    }
}

#[expect(unsafe_code, reason = "wasmtime cannot check machine code, only where it came from can")]
fn load_machine_code(runtime: &Runtime, code: &[u8]) -> wasmtime::Result<wasmtime::component::Component> {
    // SAFETY: `code` is our own compiler's output, from its pipe or from a folder that only we can write.
    unsafe { wasmtime::component::Component::deserialize(&runtime.engine, code) }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, LoadError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| LoadError::Host(format!("loading stopped: {error}")))
}
