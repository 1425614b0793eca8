// The runtime's wheel puts one package of its own `web` profile where the importer cannot find it,
// and the interface then does not load at all. This points the import at the wheel's own copy.
const PACKAGE = '@deepseek-ai/dsh-host-directory-picker'
const COPY = `file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/${PACKAGE}-browse/node_modules/${PACKAGE}/lib/index.js`

require('node:module').registerHooks({
  resolve: (name, context, next) => (name === PACKAGE ? { url: COPY, format: 'module', shortCircuit: true } : next(name, context)),
})
