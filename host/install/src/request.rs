//! Requests to the API server, with errors that say what was being done.

use kube::Api;
use kube::api::ListParams;
use phasegate_cluster::describe;
use serde::de::DeserializeOwned;

const PAGE_SIZE: u32 = 500;

/// The API server refused a request, or did not answer it.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action}: {}", describe(.cause))]
pub struct RequestError {
    /// What the request was for, such as `list the nodes`.
    pub action: String,
    pub cause: Box<kube::Error>,
}

/// For `map_err`: names the action that a request was for.
pub fn failed(action: impl Into<String>) -> impl FnOnce(kube::Error) -> RequestError {
    move |cause| RequestError { action: action.into(), cause: cause.into() }
}

/// Lists page by page, so that no single request for a large fleet runs into the deadline.
pub async fn list<K>(api: &Api<K>, parameters: ListParams) -> kube::Result<Vec<K>>
where
    K: Clone + DeserializeOwned + std::fmt::Debug,
{
    let mut all = Vec::new();
    for_each(api, parameters, |object| all.push(object)).await.map(|()| all)
}

/// As [`list`], but it keeps no page.
pub async fn for_each<K>(api: &Api<K>, parameters: ListParams, mut visit: impl FnMut(K)) -> kube::Result<()>
where
    K: Clone + DeserializeOwned + std::fmt::Debug,
{
    let mut parameters = parameters.limit(PAGE_SIZE);
    loop {
        let page = api.list(&parameters).await?;
        page.items.into_iter().for_each(&mut visit);
        match page.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => parameters.continue_token = Some(token),
            None => return Ok(()),
        }
    }
}
