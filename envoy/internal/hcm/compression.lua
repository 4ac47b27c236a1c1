-- Runs in front of the compressors: see compression.go.

-- nginx takes an encoding only by its name, never by "*", and reads its weight only as yes or no.
local function accepts(accepted, encoding)
  for name, parameters in accepted:gmatch("([^,; ]+)([^,]*)") do
    if name == encoding then
      local weight = tonumber(parameters:match("^ *; *q=([01][.%d]*) *$"))
      return parameters:match("^ *$") or weight and weight > 0 and weight <= 1
    end
  end
end

function envoy_on_request(handle)
  local headers = handle:headers()
  local accepted = headers:get("accept-encoding") or ""
  if accepted == "" then return headers:remove("x-lintel-accept-encoding") end
  local lower, offer = accepted:lower(), "identity;q=0.1"
  if accepts(lower, "gzip") and handle:streamInfo():protocol() ~= "HTTP/1.0" then offer = "gzip;q=0.5" end
  if accepts(lower, "br") then offer = "br," .. offer end
  headers:replace("x-lintel-accept-encoding", accepted)
  headers:replace("accept-encoding", offer)
end

function envoy_on_response(handle)
  local headers = handle:headers()
  local cache_control = headers:get("x-lintel-cache-control")
  if cache_control then
    headers:remove("x-lintel-cache-control")
    headers:replace("cache-control", cache_control)
  end
  if headers:get("content-type") == "lintel/none" then headers:remove("content-type") end
  if headers:get("x-lintel-encoded") then
    headers:remove("x-lintel-encoded")
  elseif headers:get("content-encoding") then
    -- A range would count the bytes of the uncompressed body.
    headers:remove("accept-ranges")
    -- The compressor has weakened the ETag. nginx drops one that has no quotes.
    if not (headers:get("etag") or ""):find('^W/"') then headers:remove("etag") end
  end
end
