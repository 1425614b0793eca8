// DSH has no events for its file and process services, so their methods are wrapped.

/**
 * @template {object} Service
 * @template {keyof Service} Name
 * @param {Service} service @param {Name} name
 * @param {(original: Service[Name], ...args: Parameters<Extract<Service[Name], (...args: any[]) => unknown>>) => unknown} wrapper
 * @returns {Undo}
 */
export function wrap(service, name, wrapper) {
  const original = Object.getPrototypeOf(service)[name]
  const target = /** @type {any} */ (service)
  target[name] = function (/** @type {any} */ ...args) {
    return wrapper(original.bind(this), ...args)
  }
  return () => delete target[name]
}

/**
 * Give a field another value while a call reads it, which it must do before it first waits.
 * @template {object} Owner @template {keyof Owner} Name @template Result
 * @param {Owner} owner @param {Name} name @param {Owner[Name]} value @param {() => Result} call
 */
export function withField(owner, name, value, call) {
  const before = owner[name]
  owner[name] = value
  try {
    return call()
  } finally {
    owner[name] = before
  }
}
