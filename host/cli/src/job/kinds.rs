pub use phasegate_ops::kinds::{Kinds, Served};
pub use phasegate_ops::request::list;

pub fn failed(what: &str, error: &kube::Error) -> anyhow::Error {
    anyhow::anyhow!("cannot {what}: {}", phasegate_cluster::describe(error))
}
