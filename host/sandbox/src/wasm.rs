//! A component's bytes: decompressed within limits, and checked against the contract before any compile.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use phasegate_api::{Limits, World};
use phasegate_contract::truncate;
use serde_json::Value;
use wasmparser::{ComponentTypeRef, Parser, Payload};

use crate::abi::{ADAPTERS, Adapter, PACKAGE};
use crate::{LoadError, wasi};

const CRD_SECTION: &str = "phasegate:crds";
const BUNDLED_SECTION: &str = "phasegate:bundled";

/// A component whose imports and exports are those of one of the contract's worlds.
#[derive(Clone)]
pub struct Wasm {
    bytes: Arc<Vec<u8>>,
    digest: String,
    world: World,
    pub(crate) adapter: &'static Adapter,
    crds: Option<Range<usize>>,
    bundled_as: Option<String>,
}

impl Wasm {
    /// Takes a component that is raw, gzip or zstd.
    pub fn unpack(stored: &[u8], limits: &Limits) -> Result<Self, LoadError> {
        let bytes = decompress(stored, limits)?;
        check_header(&bytes)?;
        let outline = Outline::read(&bytes).map_err(|error| {
            LoadError::Corrupt(format!("the component is damaged or cut short: {error}; build or copy it again"))
        })?;
        let adapter = outline.adapter().map_err(LoadError::WrongContract)?;
        let (world, crds) = (outline.world().map_err(LoadError::WrongContract)?, outline.crds);
        let bundled_as = outline.bundled_as.map(str::to_owned);
        Ok(Self { digest: phasegate_api::digest(&bytes), bytes: bytes.into(), world, adapter, crds, bundled_as })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn world(&self) -> World {
        self.world
    }

    /// The bundled guard of which this is some release. It is the component's own word, so it must grant nothing.
    pub fn bundled_as(&self) -> Option<&str> {
        self.bundled_as.as_deref()
    }

    /// The names of what the component imports, and of what it exports.
    pub fn imports_and_exports(&self) -> (Vec<&str>, Vec<&str>) {
        Outline::read(&self.bytes).map(|outline| (outline.imports, outline.exports)).unwrap_or_default()
    }

    pub(crate) fn crd_section(&self) -> &[u8] {
        &self.bytes[self.crds.clone().unwrap_or_default()]
    }

    /// The CustomResourceDefinitions that travel with the component.
    pub fn crds(&self) -> Result<Vec<Value>, LoadError> {
        let Some(range) = self.crds.clone() else { return Ok(Vec::new()) };
        let invalid = |why: String| LoadError::Corrupt(format!("the component's {CRD_SECTION} section {why}"));
        let crds: Vec<Value> = serde_json::from_slice(&self.bytes[range])
            .map_err(|error| invalid(format!("is not a JSON array: {error}")))?;
        // Whoever pushes the plugin applies these with their own rights.
        match crds.iter().find(|crd| crd["kind"] != "CustomResourceDefinition") {
            Some(other) => Err(invalid(format!("holds a {}; it takes only CustomResourceDefinitions", other["kind"]))),
            None => Ok(crds),
        }
    }
}

impl fmt::Debug for Wasm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wasm({}, {})", self.world, self.digest)
    }
}

fn decompress(stored: &[u8], limits: &Limits) -> Result<Vec<u8>, LoadError> {
    if stored.len() > limits.compressed_bytes.as_usize() {
        let (size, limit) = (stored.len(), limits.compressed_bytes);
        return Err(LoadError::TooLarge(format!(
            "the stored component has {size} bytes, over the limit of {limit} (limits.compressedBytes)"
        )));
    }
    let damaged = |error| LoadError::Corrupt(format!("cannot decompress the component: {error}; copy it again"));
    let source: Box<dyn Read> = match stored {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(stored)),
        // The second form is a skippable frame, which pzstd writes first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(stored).map_err(damaged)?)
        }
        _ => Box::new(stored),
    };
    let limit = limits.component_bytes;
    let mut bytes = Vec::new();
    source.take(limit.0.saturating_add(1)).read_to_end(&mut bytes).map_err(damaged)?;
    if bytes.len() > limit.as_usize() {
        return Err(LoadError::TooLarge(format!(
            "the component is over the limit of {limit} after decompression (limits.componentBytes)"
        )));
    }
    Ok(bytes)
}

fn check_header(bytes: &[u8]) -> Result<(), LoadError> {
    if Parser::is_component(bytes) {
        return Ok(());
    }
    if Parser::is_core_wasm(bytes) {
        return Err(LoadError::WrongContract(
            "this is a core WebAssembly module, not a component; build it with `phasegate plugin build`, \
             or wrap it with `wasm-tools component new`"
                .into(),
        ));
    }
    let hint = match bytes {
        [] => "it is empty",
        _ if bytes.starts_with(b"AGFzb") || bytes.starts_with(b"H4sI") || bytes.starts_with(b"KLUv") => {
            "it is base64 text, so it was encoded once too often"
        }
        _ if bytes.starts_with(b"version https://git-lfs") => "it is a Git LFS pointer; run `git lfs pull`",
        _ => "give the file that `phasegate plugin build` writes, raw or compressed with gzip or zstd",
    };
    Err(LoadError::Corrupt(format!("this is not a WebAssembly component: {hint}")))
}

/// The outermost component's own sections.
#[derive(Default)]
struct Outline<'a> {
    imports: Vec<&'a str>,
    exports: Vec<&'a str>,
    crds: Option<Range<usize>>,
    bundled_as: Option<&'a str>,
}

impl<'a> Outline<'a> {
    fn read(bytes: &'a [u8]) -> wasmparser::Result<Self> {
        let mut outline = Self::default();
        let mut depth = 0;
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                _ if depth > 1 => {}
                Payload::ComponentImportSection(section) => {
                    for import in section {
                        let import = import?;
                        if !matches!(import.ty, ComponentTypeRef::Type(_)) {
                            outline.imports.push(import.name.name);
                        }
                    }
                }
                Payload::ComponentExportSection(section) => {
                    for export in section {
                        outline.exports.push(export?.name.name);
                    }
                }
                Payload::CustomSection(section) if section.name() == CRD_SECTION => {
                    let start = section.data_offset();
                    outline.crds = Some(start..start + section.data().len());
                }
                Payload::CustomSection(section) if section.name() == BUNDLED_SECTION => {
                    outline.bundled_as = str::from_utf8(section.data()).ok();
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    /// The adapter for the one version of the contract that the component names.
    fn adapter(&self) -> Result<&'static Adapter, String> {
        let adapter_for = |version: &str| {
            ADAPTERS.into_iter().find(|adapter| adapter.version == version).ok_or_else(|| {
                format!(
                    "the component was built for version {:?} of the contract, and this host knows {PACKAGE}@{}; \
                     rebuild it against one of those, or upgrade the host",
                    truncate(version, 40),
                    ADAPTERS.map(|adapter| adapter.version).join(" and "),
                )
            })
        };
        let ours = self.imports.iter().chain(&self.exports).filter_map(|name| interface(name));
        let mut adapters = ours.map(|(_, version)| adapter_for(version)).collect::<Result<Vec<_>, _>>()?;
        adapters.dedup_by_key(|adapter| adapter.version);
        match (&adapters[..], ADAPTERS) {
            ([], [.., latest]) => Ok(latest),
            ([only], _) => Ok(only),
            ([first, second, ..], _) => Err(format!(
                "the component mixes versions {} and {} of the contract; use one",
                first.version, second.version
            )),
        }
    }

    fn world(&self) -> Result<World, String> {
        let is_provided = |name: &str| {
            matches!(interface(name), Some(("types" | "cluster" | "sources" | "log", _))) || wasi::is_provided(name)
        };
        if let Some(name) = self.imports.iter().find(|name| !is_provided(name)) {
            return Err(format!(
                "the component imports {}, but a plugin may import only the contract's cluster, sources and log \
                 interfaces, and those of WASI 0.2",
                truncate(name, 200)
            ));
        }
        let exports =
            |wanted: &&str| self.exports.iter().any(|name| interface(name).is_some_and(|(it, _)| it == *wanted));
        match ["about", "gate", "phases", "node-tasks"].into_iter().filter(exports).collect::<Vec<_>>()[..] {
            ["about", "gate"] => Ok(World::Guard),
            ["about", "phases"] => Ok(World::Job),
            ["about", "gate", "phases", "node-tasks"] => Ok(World::NodeJob),
            ref found => Err(format!(
                "the component exports [{}] of {PACKAGE}, which is none of its worlds; build it for guard (about, \
                 gate), job (about, phases) or node-job (those and node-tasks). In Rust, call export_guard!, \
                 export_job! or export_node_job!",
                found.join(", ")
            )),
        }
    }
}

/// The name and version of one of the contract's interfaces.
fn interface(name: &str) -> Option<(&str, &str)> {
    let rest = name.strip_prefix(PACKAGE)?.strip_prefix('/')?;
    Some(rest.split_once('@').unwrap_or((rest, "")))
}
