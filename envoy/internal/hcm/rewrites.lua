-- Edits response headers as the route's filter context says. That context is data: it is compared
-- and joined, never used as a pattern.
local function reprefix(text, rule)
  if text:sub(1, #rule[1]) ~= rule[1] then return text end
  return rule[2] .. text:sub(#rule[1] + 1)
end

local function edit_cookie(cookie, domain, path)
  return (cookie:gsub("(;%s*)(%a+)=([^;]*)", function(lead, name, value)
    local attribute = name:lower()
    if domain and attribute == "domain" and value:gsub("^%.", ""):lower() == domain[1] then
      value = domain[2]
    elseif path and attribute == "path" then
      value = reprefix(value, path)
    end
    return lead .. name .. "=" .. value
  end))
end

function envoy_on_response(handle)
  local context, headers = handle:filterContext(), handle:headers()
  local location, domain, path = context:get("location"), context:get("domain"), context:get("path")
  if location then
    local target, refresh = headers:get("location"), headers:get("refresh")
    if target then headers:replace("location", reprefix(target, location)) end
    local lead, url = (refresh or ""):match("^(.-[Uu][Rr][Ll]=)(.*)$")
    if lead then headers:replace("refresh", lead .. reprefix(url, location)) end
  end
  if domain or path then
    local cookies = {}
    for i = 1, headers:getNumValues("set-cookie") do
      cookies[i] = edit_cookie(headers:getAtIndex("set-cookie", i - 1), domain, path)
    end
    headers:remove("set-cookie")
    for _, cookie in ipairs(cookies) do headers:add("set-cookie", cookie) end
  end
  if ("200 201 204 206 301 302 303 304 307 308"):find(headers:get(":status"), 1, true) then
    for _, header in ipairs(context:get("success") or {}) do headers:add(header[1], header[2]) end
  end
end
