// What plugin authors import. The contract's types are plain JSON, and handlers return them as object literals.

export type { Context, Level, Query, Source, SourceReply, SourceRequest } from "./context.ts";
export type * from "./contract.ts";
export type { KubeObject, Metadata, Node, OwnerReference } from "./object.ts";
export { asController, controllerOf, displayName, isReady, referenceTo, withoutFinalizer } from "./object.ts";
export type {
  Column,
  CrdOptions,
  Decision,
  Effect,
  Hold,
  Job,
  ObjectStep,
  Passage,
  Plugin,
  Target,
  Verdict,
} from "./plugin.ts";
export { defineGuard, defineJob, defineNodeJob } from "./plugin.ts";
export { labelSelectorSchema, parseLabelSelector } from "./selector.ts";
export type { Actions } from "./steps.ts";
export { action, countFailures } from "./steps.ts";
