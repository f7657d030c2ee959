//! The compiler process and the cache of its output.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::loading::assert_refused;
use super::*;

/// A folder with a compiler that notes the process id of each of its runs.
struct Watched(tempfile::TempDir);

impl Watched {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Written by another process: a file that this one has open cannot be run by its children.
        let write = r#"printf %s "$1" > compiler && chmod +x compiler && ln -s "$0" real"#;
        let script = "#!/bin/sh\ncd \"$(dirname \"$0\")\" && echo $$ >> runs && exec ./real \"$@\"\n";
        run(Command::new("sh").args(["-c", write, COMPILER, script]).current_dir(&folder));
        Self(folder)
    }

    fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    fn sandbox(&self) -> Sandbox {
        Sandbox::new(Options { compiler: self.0.path().join("compiler"), cache_dir: Some(self.cache()) }).unwrap()
    }

    fn runs(&self) -> Vec<String> {
        fs::read_to_string(self.0.path().join("runs")).unwrap_or_default().lines().map(Into::into).collect()
    }

    async fn runs_after_restart(&self, wasm: &Wasm) -> usize {
        self.sandbox().compile(wasm, &Limits::default()).await.unwrap();
        self.runs().len()
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_slow_compile_is_killed_at_its_limit_or_when_nobody_waits_for_it() {
    let (watched, slow) = (Watched::new(), unpack(&slow_to_compile()));
    let sandbox = watched.sandbox();
    let short = config("", "limits: {compileTime: 500ms}").limits;
    assert_refused(sandbox.compile(&slow, &short).await, "CompileFailed", "limit of 500ms (limits.compileTime)");

    let (before, generous) = (watched.runs().len(), Limits::default());
    tokio::select! {
        result = sandbox.compile(&slow, &generous) => panic!("{result:?}"),
        () = eventually("the compiler to start", || watched.runs().len() > before) => {}
    }
    let is_gone = |id: &String| fs::read(Path::new("/proc").join(id).join("cmdline")).unwrap_or_default().is_empty();
    eventually("the compilers to end", || watched.runs().iter().all(is_gone)).await;
    assert_eq!(fs::read_dir(watched.cache()).unwrap().count(), 0);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_compile_cannot_take_more_memory_than_its_limit() {
    let limits = config("", "limits: {compileMemory: 32Mi}").limits;
    let refused = Watched::new().sandbox().compile(&unpack(&slow_to_compile()), &limits).await;
    assert_refused(refused, "CompileFailed", "more memory than the limit of 32Mi");
}

#[tokio::test]
async fn a_digest_is_compiled_once_for_all_who_ask_and_whatever_their_limits() {
    let (watched, wasm) = (Watched::new(), unpack(&hollow_guard("")));
    let (sandbox, limits) = (watched.sandbox(), Limits::default());
    let all = futures::future::try_join_all((0..5).map(|_| sandbox.compile(&wasm, &limits))).await.unwrap();
    fs::remove_dir_all(watched.cache()).unwrap();
    let lowered = sandbox.compile(&wasm, &config("", "limits: {time: 1ms}").limits).await.unwrap();
    assert!(all.iter().all(|component| Arc::ptr_eq(component, &lowered)));
    assert_eq!(watched.runs().len(), 1);
}

#[tokio::test]
async fn cached_code_is_used_only_while_it_is_whole_and_ours_alone() {
    let (watched, wasm) = (Watched::new(), unpack(&hollow_guard("")));
    assert_eq!(watched.runs_after_restart(&wasm).await, 1);
    assert_eq!(watched.runs_after_restart(&wasm).await, 1);

    let file = fs::read_dir(watched.cache()).unwrap().next().unwrap().unwrap().path();
    let mut code = fs::read(&file).unwrap();
    let middle = code.len() / 2;
    code[middle] ^= 1;
    fs::write(&file, code).unwrap();
    assert_eq!(watched.runs_after_restart(&wasm).await, 2);
    assert_eq!(watched.runs_after_restart(&wasm).await, 2);

    fs::set_permissions(&file, Permissions::from_mode(0o666)).unwrap();
    assert_eq!(watched.runs_after_restart(&wasm).await, 3);
    fs::set_permissions(watched.cache(), Permissions::from_mode(0o770)).unwrap();
    assert_eq!(watched.runs_after_restart(&wasm).await, 4);
}

#[tokio::test]
async fn the_cache_drops_the_oldest_code_and_no_other_files() {
    let watched = Watched::new();
    let sandbox = watched.sandbox();
    for name in (0..100).map(|index| format!("{index}.code")).chain(["notes.txt".into()]) {
        fs::File::create(watched.cache().join(name)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let wasm = unpack(&hollow_guard(""));
    sandbox.compile(&wasm, &Limits::default()).await.unwrap();
    assert_eq!(fs::read_dir(watched.cache()).unwrap().count(), 64 + 1);
    assert!(watched.cache().join("notes.txt").exists());
    assert_eq!(watched.runs_after_restart(&wasm).await, 1);
}
