//! The plan for a pasted manifest, as `phasegate job plan` makes it.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use phasegate_install::input::Input;
use phasegate_ops::children::with_templates;
use phasegate_ops::manifest::jobs_in;
use phasegate_ops::plan::Forecast;

use crate::app::App;
use crate::failure::Failure;

pub(crate) async fn plan(State(app): State<Arc<App>>, manifest: Bytes) -> Result<Json<Vec<Forecast>>, Failure> {
    let kinds = app.options.mirror.read().kinds.clone();
    let jobs = with_templates(jobs_in(&Input::read("the manifest", &*manifest)?, &kinds, None)?, &kinds)?;
    let (planner, mut forecasts) = (app.planner().await?, Vec::new());
    for (served, job, maker) in jobs {
        forecasts.push(planner.plan(served, job, maker).await?);
    }
    Ok(Json(forecasts))
}
