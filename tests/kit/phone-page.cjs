// Prints as JSON what an HTML file does on a phone: node phone-page.cjs CHROMIUM FILE
const { pathToFileURL } = require('node:url')
const { chromium } = require('playwright-core')

const [executablePath, file] = process.argv.slice(2)
;(async () => {
  const quiet = ['--disable-background-networking', '--disable-component-update', '--disable-sync']
  const browser = await chromium.launch({ executablePath, args: quiet })
  try {
    const page = await browser.newPage({ viewport: { width: 360, height: 740 }, isMobile: true })
    const url = pathToFileURL(file).href
    const requests = []
    page.on('request', (request) => request.url() !== url && requests.push(request.url()))
    await page.route((target) => target.href !== url, (route) => route.abort())
    await page.goto(url)
    const seen = await page.evaluate(() => {
      for (const section of document.querySelectorAll('details')) section.open = true
      const copied = [...document.querySelectorAll('.hunk')].map((hunk) => {
        getSelection().selectAllChildren(hunk)
        return getSelection().toString()
      })
      const [text, width, scripts] = [document.body.innerText, document.documentElement.scrollWidth, document.scripts.length]
      // The page's policy must stop even a script that got in.
      document.body.append(Object.assign(document.createElement('script'), { text: 'window.ran = true' }))
      return { text, copied, width, scripts, ran: Boolean(window.ran) }
    })
    console.log(JSON.stringify({ ...seen, requests }))
  } finally {
    await browser.close()
  }
})()
