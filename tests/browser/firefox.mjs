// Use a report in Firefox, and print it: node firefox.mjs FIREFOX PAGE PDF. It writes what it saw as JSON.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const [executablePath, report, pdf] = process.argv.slice(2);
const browser = await puppeteer.launch({ browser: "firefox", executablePath, timeout: 120_000 });
try {
  const page = await browser.newPage(), errors = [];
  page.on("pageerror", (error) => errors.push(String(error)));
  await page.setViewport({ width: 1280, height: 900 });
  await page.setRequestInterception(true);
  page.on("request", (request) => {
    const file = request.url().match(/^https:\/\/cdn.jsdelivr.net\/npm\/leaflet@[\d.]+\/(.+)/)?.[1];
    if (!file) return request.url().startsWith("http") ? request.abort() : request.continue().catch(() => {});
    const body = readFileSync(new URL(`node_modules/leaflet/${file}`, import.meta.url));
    const contentType = file.endsWith(".css") ? "text/css" : "text/javascript";
    return request.respond({ body, contentType, headers: { "access-control-allow-origin": "*" } });
  });
  await page.goto(pathToFileURL(report).href);
  await page.waitForSelector(".plan-drawn");
  const markers = (await page.$$(".folium-map [data-kind=new]")).length;
  await page.pdf({ path: pdf, format: "A4", printBackground: true });
  await page.click("#trial-edit");
  await page.click("tr[data-station='2'] button");
  await page.locator(".plan-details button::-p-text(Remove)").click();
  const share = await page.$eval(".trial-share", (part) => part.textContent);
  const painted = await page.$eval(".plan-dots", (canvas) => {
    return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  });
  console.log(JSON.stringify({ errors, markers, share, painted }));
} finally {
  await browser.close();
}
