// The component's imports, as componentize-qjs binds them.

declare module "phasegate:plugin/cluster@0.2.0" {
  type Kind = { apiVersion: string; kind: string };
  const cluster: {
    get(kind: Kind, namespace: string | null, name: string): string | null;
    list(query: { kind: Kind; namespace: string | null; labels: string; fields: string }): string[];
    progress(): string | null;
    now(): bigint;
    settings(): string;
    isServedAs(): boolean;
  };
  export default cluster;
}

declare module "phasegate:plugin/sources@0.2.0" {
  type Reply =
    | { tag: "pending" }
    | { tag: "answered"; val: { status: number; body: string; age: bigint } }
    | { tag: "failed"; val: string };
  const sources: {
    configured(): { name: string; interval: bigint; timeout: bigint }[];
    fetch(request: { source: string; path: string; query: [string, string][] }): Reply;
  };
  export default sources;
}

declare module "phasegate:plugin/log@0.2.0" {
  const log: { write(level: "debug" | "info" | "warn" | "error" | "fatal", message: string): void };
  export default log;
}

declare module "wasi:random/random@0.2.0" {
  const random: { getRandomU64(): bigint };
  export default random;
}

declare module "wasi:cli/exit@0.2.0" {
  const exit: { exit(status: { tag: "err" }): never };
  export default exit;
}
